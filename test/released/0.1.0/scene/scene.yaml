meshes:
  - {file: wall.obj, label: rock, position: [0, 0, 0.5]}
ground: {height: 0}
