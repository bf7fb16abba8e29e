- name: a type names 16 authentication configurations at most
  request:
    tenant WorkspaceType/shop:
      spec: {authenticationConfigurations: [&a {name: a}, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]}
  refused: must have at most 16 items
