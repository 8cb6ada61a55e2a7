"""Front doors: the objects that say which hosts lead to which Services, and at what address."""
