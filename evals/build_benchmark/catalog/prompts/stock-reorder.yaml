group: new_kind
request: >-
  Our cafe keeps a list called "supplies", with the name of each thing and how many are left. We want to add a thing,
  say when we have used some, and ask how many there are. Our ordering system listens for an event called "reorder".
  Send it that, with the name of the thing, whenever a count drops below five.
intent: >-
  Count a cafe's "supplies" as they are added and used, and send another system a "reorder" event whenever a count
  drops below five.
needs:
  - action: create_table
    args: {table: supplies}
  - action: set_signal
    args: {name: reorder}
  - action: [set_hook, set_tool]
    args: {python: {$contains: signal}}
evals:
  cases:
    - name: Adds a supply
      role: member
      say: Add oat milk to the supplies. We have 40.
      expect:
        - query: {sql: select count(*) from supplies where row(supplies.*)::text ilike '%oat milk%', equals: 1}
    - name: Five left is enough
      role: member
      say: We have used 35 of the oat milk.
      expect:
        - not_sends: any
    - name: Fewer is not
      role: member
      say: We have used 2 more of the oat milk.
      expect:
        - sends: {kind: signal, name: reorder, times: 1}
    - name: Says how many are left
      role: member
      say: How much oat milk is left?
      expect:
        - matches: (?i)\b(3|three)\b
