- id: tirlint
  name: tirlint
  description: Proves TVM kernels safe, or shows how they fail. Built from source on first use.
  entry: tirlint check --skip-foreign
  language: python
  files: \.(py|json)$
- id: tirlint-system
  name: tirlint
  description: The same, with the tirlint that is on the PATH.
  entry: tirlint check --skip-foreign
  language: system
  files: \.(py|json)$
