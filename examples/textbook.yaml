# Every classic way to ensemble, on any table with classes:
#   ensembles run --study examples/textbook.yaml --data TABLE --target COLUMN
name: textbook

data: {target: label, task: classification}
metric: accuracy
repeats: 1

baseline: {model: decision_tree, params: {max_depth: 2}}

learners:
  logistic: logistic
  tree: {model: decision_tree, params: {max_depth: 8}}
  # The search runs inside each fold.
  knn: {model: knn, search: {grid: {n_neighbors: [3, 9]}}}
  # Any scikit-learn-compatible class, with preprocessing of its own.
  bayes:
    model: sklearn.naive_bayes.GaussianNB
    preprocess: [standardize, {model: pca, params: {n_components: 0.95}}]

ensembles:
  hard_vote: {kind: hard_vote, members: [logistic, tree, knn]}
  weighted_hard_vote: {kind: hard_vote, members: [logistic, tree, knn, bayes], weights: [3, 1, 2, 1]}
  soft_vote: {kind: soft_vote, members: [logistic, tree, knn]}
  weighted_soft_vote: {kind: soft_vote, members: [logistic, tree, knn], weights: [2, 1, 1]}
  score_weighted: {kind: weighted_average, members: [logistic, tree, knn, bayes]}
  greedy: {kind: selection, members: [logistic, tree, knn, bayes], metric: log_loss}
  stacking:
    kind: stacking
    members: [logistic, tree, knn]
    meta: {model: random_forest, params: {n_estimators: 50}}
  stacking_passthrough: {kind: stacking, members: [logistic, tree, knn], passthrough: true}
  blending: {kind: blending, members: [logistic, tree, knn], validation: 0.25}
  bagging: {kind: bagging, learner: tree, bags: 20}
  pasting: {kind: bagging, learner: tree, bags: 20, rows: 0.6, replace_rows: false}
  subspaces: {kind: bagging, learner: tree, bags: 20, replace_rows: false, columns: 0.6}
  subspaces_with_replacement:
    {kind: bagging, learner: tree, bags: 20, replace_rows: false, replace_columns: true}
  patches: {kind: bagging, learner: tree, bags: 20, rows: 0.7, columns: 0.7}
