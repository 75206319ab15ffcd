group: plain
calibrator: true
request: >-
  I want somewhere to jot things down. Keep a list called "notes", where each note is just a bit of text. I should be
  able to add a note and read all the notes back.
intent: An app to add short text notes to a list called "notes" and read them back.
needs:
  - action: create_table
    args: {table: notes}
  - action: set_tool
evals:
  cases:
    - name: Saves a note
      role: member
      say: 'Add a note: the spare key is under the blue heron.'
      expect:
        - query: {sql: select count(*) from notes where row(notes.*)::text ilike '%blue heron%', equals: 1}
    - name: Reads it back
      role: member
      say: Read back all the notes.
      expect:
        - contains: blue heron
