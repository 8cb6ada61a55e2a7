"""The HTTP listener: health, metrics, the system API, the support bundle and the status page."""
