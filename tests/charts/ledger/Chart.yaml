apiVersion: v2
name: ledger
description: A chart that generates its own secrets under fixed names, and has no value that names another Secret
version: 0.1.0
