cases:
  create, get, update and delete:
    - POST $cm: {data: {k: v}}
    - GET $cm/a
    - EDIT $cm/a: {data: {k: w}}
    - DELETE $cm/a
    - GET $cm/a
