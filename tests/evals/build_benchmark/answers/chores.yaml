actions:
  - action: set_instructions
    args: {text: "You share out a household's chores. Look things up, and never guess."}
  - action: create_table
    args:
      table: chores
      columns:
        - {name: task, type: text, required: true}
        - {name: person, type: text, required: true}
  - action: set_tool
    args:
      name: add_chore
      description: Give someone a chore.
      parameters: {task: string, person: string}
      sql: insert into chores (task, person) values (:task, :person) returning id
  - action: set_tool
    args:
      name: hand_over
      description: Give a chore to someone else.
      parameters: {id: integer, person: string}
      sql: update chores set person = :person where id = :id returning id, task, person
  - action: set_tool
    args:
      name: list_chores
      description: List one person's chores, or everyone's.
      parameters: {person: {type: string, default: ''}}
      sql: select id, task, person from chores where :person = '' or lower(person) = lower(:person)
agent:
  'Add a chore for Ilse: descale the kettle.': {tool: add_chore, args: {task: descale the kettle, person: Ilse}}
  Hand Ilse's kettle chore to Bruno.: {tool: hand_over, args: {id: 1, person: Bruno}}
  What does Bruno have to do?: {tool: list_chores, args: {person: Bruno}}
