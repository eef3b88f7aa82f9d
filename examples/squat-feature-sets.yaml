# Do members on different feature sets beat the same members on all features?
extends: aimo-score
name: squat-feature-sets

baseline: all_features

learners:
  lasso: &lasso {model: lasso_cv, params: {cv: 5}, bootstrap: 1, noise: 0.01}
  ridge: &ridge {model: ridge_cv, params: {cv: 5}, bootstrap: 2, noise: 0.01}
  forest: &forest
    model: random_forest
    preprocess: [{model: correlation_filter, params: {threshold: 0.95}}]
    params: {n_estimators: 200, max_depth: 15, min_samples_split: 5, min_samples_leaf: 2}
    bootstrap: 3
    noise: 0.01
  boosting:
    model: gradient_boosting
    params: {n_estimators: 150, max_depth: 5, learning_rate: 0.1, min_samples_split: 5}
    bootstrap: 4
    noise: 0.01
  lasso_angle: {<<: *lasso, features: angle_only}
  ridge_nasm: {<<: *ridge, features: nasm_only}
  forest_angle_nasm: {<<: *forest, features: angle_nasm}

ensembles:
  all_features: {kind: average, members: [lasso, ridge, forest, boosting], challenger: false}
  own_features: {kind: average, members: [lasso_angle, ridge_nasm, forest_angle_nasm, boosting]}
