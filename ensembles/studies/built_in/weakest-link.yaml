# Predicts which of 14 compensations is the most marked in an overhead squat.
name: weakest-link

data:
  file: aimoscores.csv
  join:
    - file: scores_and_weaklink.csv
      key: ID
      columns: &categories
        [ExcessiveForwardLean, ForwardHead, LeftArmFallForward, LeftAsymmetricalWeightShift,
         LeftHeelRises, LeftKneeMovesInward, LeftKneeMovesOutward, LeftShoulderElevation,
         RightArmFallForward, RightAsymmetricalWeightShift, RightHeelRises, RightKneeMovesInward,
         RightKneeMovesOutward, RightShoulderElevation]
  derive:
    WeakestLink: {highest_of: *categories}
  target: WeakestLink
  task: classification
  id: [ID]
  # AimoScore is the other study's target, and EstimatedScore another model's answer to it.
  # The five NASM columns repeat angle columns.
  drop: [AimoScore, EstimatedScore, No_1_NASM_Deviation, No_2_NASM_Deviation,
         No_3_NASM_Deviation, No_4_NASM_Deviation, No_5_NASM_Deviation]

metric: f1_weighted
# Split by row, as the team's earlier figures were, so that the two compare.
holdout: {share: 0.2, keep_groups: false}
folds: 5
repeats: 3

feature_sets:
  full: {}
  angle_only: {contains: [Angle]}
  nasm_only: {contains: [NASM]}
  angle_nasm: {contains: [Angle, NASM]}

# Sprint 4's champion said `balanced`. From scikit-learn 1.9 that draws rows by weight and costs
# 0.03 of F1, which would hand challengers a win. `balanced_subsample` keeps its strength.
baseline: &forest
  model: random_forest
  params: {n_estimators: 200, max_depth: 15, min_samples_split: 5, min_samples_leaf: 2,
           class_weight: balanced_subsample}

learners:
  random_forest: *forest
  logistic: {model: logistic, params: {class_weight: balanced, max_iter: 1000}}
  xgboost:
    model: xgboost
    params: {n_estimators: 200, max_depth: 6, learning_rate: 0.1, subsample: 0.8,
             colsample_bytree: 0.8}
  lightgbm:
    model: lightgbm
    params: {n_estimators: 200, learning_rate: 0.1, subsample: 0.8, colsample_bytree: 0.8,
             class_weight: balanced}
  knn: {model: knn, params: {n_neighbors: 7}}
  lda: lda
  stacking_forest:
    model: random_forest
    params: {n_estimators: 100, max_depth: 15, min_samples_split: 5, min_samples_leaf: 2,
             class_weight: balanced_subsample}

ensembles:
  hard_voting:
    kind: hard_vote
    members: [random_forest, logistic, xgboost, lightgbm, knn, lda]
  soft_voting:
    kind: soft_vote
    members: [random_forest, logistic, xgboost, lightgbm, knn, lda]
  bagging_lda: {kind: bagging, learner: lda, bags: 50, rows: 0.8, columns: 0.9}
  stacking:
    kind: stacking
    members: [stacking_forest, logistic, knn, lda]
    meta: {model: logistic, params: {class_weight: balanced, C: 1.0}}
