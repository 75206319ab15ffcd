# The one set.
name: Notes
now: 2027-03-01 09:00
cases:
  - name: Adds a note
    role: member
    say: Note the key.
    expect:
      - calls: {tool: add_note, args: {body: the key}}
      - sends: noted
      - query: {sql: select count(*) from notes, equals: 1}
      - ends_like: [{tool: add_note, args: {body: the key}}]
  - name: Finds no door  # This one fails.
    role: member
    say: My notes?
    expect:
      - contains: the door
