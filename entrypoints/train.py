from . import launch

launch("train")
