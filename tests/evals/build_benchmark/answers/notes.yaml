actions:
  - action: set_instructions
    args: {text: 'You keep notes. Look things up, and never guess.'}
  - action: create_table
    args: {table: notes, columns: [{name: body, type: text, required: true}]}
  - action: set_tool
    args:
      name: add_note
      description: Save a note.
      parameters: {body: string}
      sql: insert into notes (body) values (:body) returning id, body
  - action: set_tool
    args: {name: list_notes, description: List every note., sql: 'select id, body from notes order by id'}
agent:
  'Add a note: the spare key is under the blue heron.':
    tool: add_note
    args: {body: The spare key is under the blue heron.}
  Read back all the notes.: {tool: list_notes, args: {}}
