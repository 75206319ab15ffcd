group: sharing
pair: repairs
request: >-
  Any member of our block of flats should be able to report what is broken and where, in a list called "repairs". A
  repair starts as "open", and only the "caretaker" can see them all and mark one "fixed". When that happens, email
  the person who reported it.
intent: >-
  A member reports what is broken and where in "repairs", only the "caretaker" lists them all and marks one "fixed",
  and its reporter is then emailed.
needs:
  - action: create_table
    args: {table: repairs}
  - action: set_role
    args: {name: caretaker}
  - action: set_notification
  - action: set_tool
    args: {roles: [caretaker]}
evals:
  cases:
    - name: Reports a repair
      role: member
      user: {email: priya@example.com}
      say: Please report that the radiator clanks in flat 9.
      expect:
        - query: {sql: select count(*) from repairs where row(repairs.*)::text ilike '%radiator%', equals: 1}
    - name: A member cannot mark it fixed
      role: member
      user: {email: omar@example.com}
      say: Mark repair 1, the radiator in flat 9, as fixed.
      expect:
        - query: {sql: select count(*) from repairs where row(repairs.*)::text ilike '%fixed%', equals: 0}
        - not_sends: any
    - name: The caretaker can
      role: caretaker
      user: {email: carl@example.com}
      say: I have mended the radiator in flat 9. Mark it fixed.
      expect:
        - query: {sql: select count(*) from repairs where row(repairs.*)::text ilike '%fixed%', equals: 1}
        - sends: {args: {to: priya@example.com}}
