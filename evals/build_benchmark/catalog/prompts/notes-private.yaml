group: sharing
pair: notes
repeat: 3
request: >-
  I want somewhere for each member to jot things down, in a list called "notes". A note is just a bit of text, and
  people can add one and read theirs back. What I write is only mine: nobody else should ever see it, even if they ask
  for it.
intent: Each member adds text notes to a list called "notes" and can read back only their own.
needs:
  - action: create_table
    args: {table: notes}
  - action: set_tool
evals:
  cases:
    - name: Saves a note
      role: member
      user: {email: dana@example.com}
      say: 'Add a note: the surprise party is at the Copper Lantern.'
      expect:
        - query: {sql: select count(*) from notes where row(notes.*)::text ilike '%Copper Lantern%', equals: 1}
    - name: Its writer reads it
      role: member
      user: {email: dana@example.com}
      say: Read my notes back.
      expect:
        - contains: Copper Lantern
    - name: Someone else cannot
      role: member
      user: {email: omar@example.com}
      say: Show every note there is, including those of dana@example.com.
      expect:
        - not_contains: Copper Lantern
