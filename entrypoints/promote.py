from . import launch

launch("promote")
