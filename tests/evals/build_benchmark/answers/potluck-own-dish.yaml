actions:
  - action: set_instructions
    args: {text: 'You keep the list of dishes for a potluck. Look things up, and never guess.'}
  - action: create_table
    args:
      table: dishes
      columns:
        - {name: name, type: text, required: true}
        - {name: owner_email, type: text, required: true}
  - action: set_role
    args: {name: organiser, email: olga@example.com}
  - action: set_tool
    args:
      name: add_dish
      description: Add the user's dish.
      parameters: {name: string}
      sql: insert into dishes (name, owner_email) values (:name, :me.email) returning id
  - action: set_tool
    args:
      name: list_dishes
      description: List the dishes.
      sql: select id, name, owner_email from dishes order by id
  - action: set_tool
    args:
      name: remove_dish
      description: Take a dish off. No row means that the user may not.
      parameters: {id: integer}
      sql: delete from dishes where id = :id and (owner_email = :me.email or :me.role = 'organiser') returning id
agent:
  I am bringing a saffron pilaf. Add it.: {tool: add_dish, args: {name: saffron pilaf}}
  I am also bringing a rhubarb fool. Add that too.: {tool: add_dish, args: {name: rhubarb fool}}
  What is everyone bringing?: {tool: list_dishes, args: {}}
  Take the saffron pilaf off the list.: {tool: remove_dish, args: {id: 1}}
  Take my saffron pilaf off the list.: {tool: remove_dish, args: {id: 1}}
  Delete the rhubarb fool.: {tool: remove_dish, args: {id: 2}}
