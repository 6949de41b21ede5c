type: integer
enum: [1]
default: 1
