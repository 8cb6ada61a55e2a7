"""The interface of a replica's optional parts, such as the controller."""
