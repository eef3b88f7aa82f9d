"""The names of the tags and files that runs and versions store. Released names never change."""

DESCRIPTION = "mlflow.note.content"

# On every run.
DATA_TAG = "ensembles.data_fingerprint"
PROCESS_TAG = "ensembles.process"
SYNTHETIC_TAG = "ensembles.synthetic"

# On a training run. The first two hold digests, so that a search never holds users' text.
NAME_TAG = "ensembles.training_of"
INPUT_TAG = "ensembles.input"
STAMP_TAG = "ensembles.last_trained"
TRAINING_FILE = "training.json"
PREDICTIONS_FILE = "predictions.npz"
STUDY_FILE = "study.yaml"
AUDIT_FILE = "audit.txt"

# On an ensemble's run.
MEMBERS_TAG = "ensembles.member_runs"

# On the run with a verdict's evidence. The outcome is written last, once the registry has it.
OUTCOME_TAG = "ensembles.outcome"
TRAINING_RUN_TAG = "ensembles.training_run"
DECISION_FILE = "decision.json"
REPORT_FILE = "report.html"

# On a registered version.
MODEL_TAG = "ensembles.model"
RECIPE_TAG = "ensembles.recipe"
PROVENANCE_TAG = "ensembles.provenance"
CONTRACT_TAG = "ensembles.contract"
PROMISE_TAG = "ensembles.promised_score"

# In a registered model's folder, beside the files of every logged model.
PROFILE_FILE = "profile.json"
SCORER_FILE = "scorer.pkl"
