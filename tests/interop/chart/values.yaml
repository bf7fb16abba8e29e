size: 1
banner: true
