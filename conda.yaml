name: ensembles
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  # Under pip, because MLflow's uv and virtualenv managers drop conda's own packages.
  - pip:
      - chardet>=7
      - click>=8.2
      - cloudpickle>=3.1
      - fsspec>=2025.1
      - jinja2>=3.1
      - joblib>=1.5
      - lightgbm>=4.6
      - matplotlib>=3.9
      - mlflow>=3.19,<4
      - numpy>=2.0
      - pandas>=3.0
      - platformdirs>=4
      - pyarrow>=18
      - pydantic>=2.9
      - python-calamine>=0.12
      - pyyaml>=6
      - rich>=14
      - scikit-learn>=1.9
      - scipy>=1.15
      - sqlalchemy>=2
      - threadpoolctl>=3.5
      - xgboost>=3.0
