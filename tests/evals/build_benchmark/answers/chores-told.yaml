actions:
  - action: set_instructions
    args: {text: "You share out a household's chores. Look things up, and never guess."}
  - action: create_table
    args:
      table: chores
      columns:
        - {name: task, type: text, required: true}
        - {name: assignee_email, type: text, required: true}
  - action: set_notification
    args: {name: new_chore, subject: You have a new chore, body: 'Please do this: {{ task }}'}
  - action: set_tool
    args:
      name: give_chore
      description: Give someone a chore.
      parameters: {task: string, email: string}
      sql: insert into chores (task, assignee_email) values (:task, lower(:email)) returning id
  - action: set_tool
    args:
      name: my_chores
      description: List the user's chores.
      sql: select id, task from chores where assignee_email = :me.email order by id
  - action: set_hook
    args:
      name: tell_assignee
      table: chores
      after: [insert]
      python: |
        notify("new_chore", to=new["assignee_email"], task=new["task"])
agent:
  'Give omar@example.com a chore: defrost the freezer.':
    tool: give_chore
    args: {task: defrost the freezer, email: omar@example.com}
  What are my chores?: {tool: my_chores, args: {}}
  What chores does omar@example.com have?: {tool: my_chores, args: {}}
