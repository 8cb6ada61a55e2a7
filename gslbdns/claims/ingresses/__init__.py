"""One module for each kind of ingress: an object that routes hosts to Services at some address.
Messages for users call an ingress a "front door"."""
