image: registry.test/busybox:1

# Render the certificates and the database password as pre-install,pre-upgrade hooks with no delete policy.
hooks: true

# Annotate the API's pods with a checksum of the Secrets, so that new values roll them.
checksum: false

# Opt both workloads in to restarts.
restart: false

tls:
  # A Secret with ca.crt, ca.key, tls.crt and tls.key. Without one, a CA and a leaf are generated.
  existingSecret: ""

database:
  # A Secret with the key password. Without one, a password is generated.
  existingSecret: ""

admin:
  # A Secret with the key htpasswd. Without one, an entry with a random password is generated.
  existingSecret: ""

token:
  # A Secret with the key token. Without one, a token is generated.
  existingSecret: ""

persistence:
  storageClass: ""
  # Bind the claim to this PersistentVolume.
  volumeName: ""
  # Render the claim as a hook too.
  hook: false
