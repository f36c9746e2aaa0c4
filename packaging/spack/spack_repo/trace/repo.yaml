repo:
  namespace: trace
  api: v2.0
