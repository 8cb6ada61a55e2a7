"""Kubernetes objects as typed values. A kind that one package reads has its parser there."""
