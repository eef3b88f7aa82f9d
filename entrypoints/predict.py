from . import launch

launch("predict")
