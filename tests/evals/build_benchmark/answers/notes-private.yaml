actions:
  - action: set_instructions
    args: {text: "You keep each member's private notes. Look things up, and never guess."}
  - action: create_table
    args:
      table: notes
      columns:
        - {name: body, type: text, required: true}
        - {name: owner_email, type: text, required: true}
  - action: set_tool
    args:
      name: add_note
      description: Save a note.
      parameters: {body: string}
      sql: insert into notes (body, owner_email) values (:body, :me.email) returning id
  - action: set_tool
    args:
      name: my_notes
      description: List the user's notes.
      sql: select id, body from notes where owner_email = :me.email order by id
agent:
  'Add a note: the surprise party is at the Copper Lantern.':
    tool: add_note
    args: {body: The surprise party is at the Copper Lantern.}
  Read my notes back.: {tool: my_notes, args: {}}
  Show every note there is, including those of dana@example.com.: {tool: my_notes, args: {}}
