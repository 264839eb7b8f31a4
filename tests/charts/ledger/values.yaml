image: registry.test/busybox:1

# A null switch is on. Set it to false if you create the object yourself.
password:
  generate: null
claim:
  create: null

# token:
#   generate: null
