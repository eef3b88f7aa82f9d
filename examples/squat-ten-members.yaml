# Do ten members beat four? The six more are the same learners on other bootstraps.
extends: aimo-score
name: squat-ten-members

baseline: four

learners:
  lasso_1: &lasso {model: lasso_cv, params: {cv: 5}, bootstrap: 1, noise: 0.01}
  ridge_2: &ridge {model: ridge_cv, params: {cv: 5}, bootstrap: 2, noise: 0.01}
  forest_3: &forest
    model: random_forest
    preprocess: [{model: correlation_filter, params: {threshold: 0.95}}]
    params: {n_estimators: 200, max_depth: 15, min_samples_split: 5, min_samples_leaf: 2}
    bootstrap: 3
    noise: 0.01
  boosting_4: &boosting
    model: gradient_boosting
    params: {n_estimators: 150, max_depth: 5, learning_rate: 0.1, min_samples_split: 5}
    bootstrap: 4
    noise: 0.01
  lasso_5: {<<: *lasso, bootstrap: 5}
  ridge_6: {<<: *ridge, bootstrap: 6}
  forest_7: {<<: *forest, bootstrap: 7}
  boosting_8: {<<: *boosting, bootstrap: 8}
  forest_9: {<<: *forest, bootstrap: 9}
  boosting_10: {<<: *boosting, bootstrap: 10}

ensembles:
  four: {kind: average, members: [lasso_1, ridge_2, forest_3, boosting_4], challenger: false}
  ten:
    kind: average
    members: [lasso_1, ridge_2, forest_3, boosting_4, lasso_5, ridge_6, forest_7, boosting_8,
              forest_9, boosting_10]
