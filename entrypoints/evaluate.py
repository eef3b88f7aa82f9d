from . import launch

launch("evaluate")
