from . import launch

launch("rollback")
