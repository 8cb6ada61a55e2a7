"""Each kind of ingress: the objects that say which hosts lead to which Services, and at what
address. Messages call them front doors."""
