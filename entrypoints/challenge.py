from . import launch

launch("challenge")
