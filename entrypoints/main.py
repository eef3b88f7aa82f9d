from . import launch

launch("run")
