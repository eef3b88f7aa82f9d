# Predicts the overall score of an overhead squat from its deviations.
name: aimo-score

data:
  file: aimoscores.csv
  target: AimoScore
  task: regression
  id: [ID]
  # EstimatedScore is another model's answer. The five NASM columns repeat angle columns.
  drop: [EstimatedScore, No_1_NASM_Deviation, No_2_NASM_Deviation, No_3_NASM_Deviation,
         No_4_NASM_Deviation, No_5_NASM_Deviation]

metric: mse
# Split by row, as the team's earlier figures were, so that the two compare.
holdout: {share: 0.2, keep_groups: false}
folds: 5
repeats: 3

feature_sets:
  full: {}
  angle_only: {contains: [Angle]}
  nasm_only: {contains: [NASM]}
  angle_nasm: {contains: [Angle, NASM]}

# Sprint 4's champion.
baseline:
  model: random_forest
  preprocess: [{model: correlation_filter, params: {threshold: 0.95}}]
  params: {n_estimators: 300, max_depth: 20, min_samples_split: 8, min_samples_leaf: 3,
           max_features: sqrt}

learners:
  lasso: {model: lasso_cv, params: {cv: 5}, features: full, bootstrap: 1, noise: 0.01}
  ridge: {model: ridge_cv, params: {cv: 5}, features: full, bootstrap: 2, noise: 0.01}
  random_forest:
    model: random_forest
    preprocess: [{model: correlation_filter, params: {threshold: 0.95}}]
    params: {n_estimators: 200, max_depth: 15, min_samples_split: 5, min_samples_leaf: 2}
    features: full
    bootstrap: 3
    noise: 0.01
  gradient_boosting:
    model: gradient_boosting
    params: {n_estimators: 150, max_depth: 5, learning_rate: 0.1, min_samples_split: 5}
    features: full
    bootstrap: 4
    noise: 0.01

ensembles:
  simple_average:
    kind: average
    members: [lasso, ridge, random_forest, gradient_boosting]
  weighted_average:
    kind: weighted_average
    metric: r2
    members: [lasso, ridge, random_forest, gradient_boosting]
