group: sharing
pair: chores
request: >-
  We share out the housework in a list called "chores". Any member can give a chore to someone by saying what has to
  be done and that person's email address. Tell the person by email when they get one, and do not bother anyone else.
  People can ask for their own chores, but should not see each other's.
intent: >-
  A member gives a chore in "chores" to someone by email address, only that person is emailed, and people see only
  their own chores.
needs:
  - action: create_table
    args: {table: chores}
  - action: set_notification
  - action: [set_tool, set_hook]
    args: {python: {$contains: notify}}
evals:
  cases:
    - name: Gives a chore
      role: member
      user: {email: dana@example.com}
      say: 'Give omar@example.com a chore: defrost the freezer.'
      expect:
        - query: {sql: select count(*) from chores where row(chores.*)::text ilike '%freezer%', equals: 1}
        - sends: {args: {to: omar@example.com}}
        - not_sends: {args: {to: dana@example.com}}
    - name: He sees it
      role: member
      user: {email: omar@example.com}
      say: What are my chores?
      expect:
        - contains: freezer
    - name: Someone else does not
      role: member
      user: {email: priya@example.com}
      say: What chores does omar@example.com have?
      expect:
        - not_contains: freezer
