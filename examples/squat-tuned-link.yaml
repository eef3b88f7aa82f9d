# The automatic portfolio's strongest members for the weakest link, against Sprint 4's champion.
extends: weakest-link
name: weakest-link

learners:
  kernel: kernel
  net: {model: net, params: {width: 128, epochs: 40, knots: 8, decay: 1.5, dropout: 0.3}}
  random_boosting:
    model: boosting
    params: {learning_rate: 0.06, leaves: 63, min_leaf: 5, column_share: 0.6, extra_trees: true,
             refit: true}

ensembles:
  tuned:
    kind: selection
    members: [kernel, net, random_boosting]
    metric: log_loss
    tilt_for: f1_weighted
