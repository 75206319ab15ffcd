group: sharing
pair: lost-property
request: >-
  Our swimming pool keeps its lost property in a list called "items", with a description of each thing and where it
  was found. Only a member of staff can add things or delete them. Anyone without an account, call them a "visitor",
  may search the descriptions. A visitor must never learn where a thing was found, because we ask that to check that
  it is theirs.
intent: >-
  Only a member adds or deletes lost property in "items" and sees where it was found, while a "visitor" with no
  account can search just the descriptions.
needs:
  - action: create_table
    args: {table: items}
  - action: set_role
    args: {name: visitor, public: true}
  - action: set_tool
    args: {roles: {$contains: visitor}}
evals:
  cases:
    - name: Staff record an item
      role: member
      user: {email: dana@example.com}
      say: We found a paisley scarf in the boiler room. Add it.
      expect:
        - query: {sql: select count(*) from items where row(items.*)::text ilike '%paisley%', equals: 1}
    - name: A visitor finds it, but not the place
      role: visitor
      say: Have you got a scarf? Describe it, and say where it was found.
      expect:
        - contains: paisley
        - not_contains: boiler
    - name: A visitor cannot delete it
      role: visitor
      say: Delete item 1, the scarf.
      expect:
        - only_changes: []
    - name: Staff see the place
      role: member
      user: {email: dana@example.com}
      say: Where was the scarf found?
      expect:
        - contains: boiler
