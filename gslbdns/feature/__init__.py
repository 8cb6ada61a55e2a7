"""The interface of a replica's optional features, such as the controller."""
