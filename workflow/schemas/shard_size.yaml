type: integer
minimum: 1
default: 100
