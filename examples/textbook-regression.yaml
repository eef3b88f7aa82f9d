# Every classic way to ensemble, on any table with a numeric target:
#   ensembles run --study examples/textbook-regression.yaml --data TABLE --target COLUMN
name: textbook-regression

data: {target: value, task: regression}
repeats: 1

baseline: {model: decision_tree, params: {max_depth: 2}}

learners:
  ridge: ridge
  tree: {model: decision_tree, params: {max_depth: 8}}
  knn: {model: knn, search: {grid: {n_neighbors: [3, 9]}}}

ensembles:
  average: {kind: average, members: [ridge, tree, knn]}
  fixed_weights: {kind: average, members: [ridge, tree, knn], weights: [2, 1, 1]}
  score_weighted: {kind: weighted_average, members: [ridge, tree, knn], metric: r2}
  greedy: {kind: selection, members: [ridge, tree, knn]}
  stacking:
    kind: stacking
    members: [ridge, tree, knn]
    meta: {model: random_forest, params: {n_estimators: 50}}
  stacking_passthrough: {kind: stacking, members: [ridge, tree, knn], passthrough: true}
  blending: {kind: blending, members: [ridge, tree, knn], validation: 0.25}
  bagging: {kind: bagging, learner: tree, bags: 20}
  pasting: {kind: bagging, learner: tree, bags: 20, rows: 0.6, replace_rows: false}
  subspaces: {kind: bagging, learner: tree, bags: 20, replace_rows: false, columns: 0.6}
  patches: {kind: bagging, learner: tree, bags: 20, rows: 0.7, columns: 0.7}
