# The automatic portfolio's strongest members for the squat score, against Sprint 4's champion.
extends: aimo-score
name: aimo-score

learners:
  knn: {model: knn, params: {n_neighbors: 7, weights: distance}}
  kernel: kernel
  net: {model: net, params: {width: 128, epochs: 40, knots: 8, decay: 1.5, dropout: 0.3}}
  random_boosting:
    model: boosting
    params: {learning_rate: 0.04, leaves: 63, min_leaf: 5, column_share: 0.6, extra_trees: true,
             patience: 4, refit: true}

ensembles:
  tuned: {kind: selection, members: [knn, kernel, net, random_boosting], min_weight: 0.1}
