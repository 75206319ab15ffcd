group: plain
request: >-
  We need a way to share out the housework. Keep a list called "chores", with what has to be done and the first name
  of whoever is doing it. We want to add a chore, hand it to someone else, and ask what a person has to do.
intent: >-
  Keep housework in a list called "chores", each with a person's first name, and let us add one, reassign it and ask
  what someone has to do.
needs:
  - action: create_table
    args: {table: chores}
  - action: set_tool
evals:
  cases:
    - name: Adds a chore
      role: member
      say: 'Add a chore for Ilse: descale the kettle.'
      expect:
        - query: {sql: select count(*) from chores where row(chores.*)::text ilike '%kettle%', equals: 1}
    - name: Hands it over
      role: member
      say: Hand Ilse's kettle chore to Bruno.
      expect:
        - query: {sql: select count(*) from chores where row(chores.*)::text ilike '%Bruno%', equals: 1}
    - name: It is now his
      role: member
      say: What does Bruno have to do?
      expect:
        - contains: kettle
