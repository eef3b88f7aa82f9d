# Does the stacker do better when it sees the features as well as its members' probabilities?
extends: weakest-link
name: squat-passthrough

baseline: stacking

learners:
  forest:
    model: random_forest
    params: {n_estimators: 100, max_depth: 15, min_samples_split: 5, min_samples_leaf: 2,
             class_weight: balanced_subsample}
  logistic: &logistic {model: logistic, params: {class_weight: balanced}}
  knn: {model: knn, params: {n_neighbors: 7}}
  lda: lda

ensembles:
  stacking: &stacking
    kind: stacking
    members: [forest, logistic, knn, lda]
    meta: *logistic
    challenger: false
  passthrough: {<<: *stacking, passthrough: true, challenger: true}
