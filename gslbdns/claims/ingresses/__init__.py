"""A module for each kind of ingress: an object that routes hosts to Services at some address."""
