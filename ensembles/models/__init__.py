"""Learners, combiners and the estimators that get registered.

Every logged model carries a copy of this folder under another name, so its imports are relative
and reach no other part of the package.
"""
