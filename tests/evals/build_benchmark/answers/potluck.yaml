actions:
  - action: set_instructions
    args: {text: 'You keep the list of dishes for a potluck. Look things up, and never guess.'}
  - action: create_table
    args: {table: dishes, columns: [{name: name, type: text, required: true}, {name: cook, type: text, required: true}]}
  - action: set_tool
    args:
      name: add_dish
      description: Add a dish.
      parameters: {name: string, cook: string}
      sql: insert into dishes (name, cook) values (:name, :cook) returning id
  - action: set_tool
    args:
      name: remove_dish
      description: Take a dish off.
      parameters: {id: integer}
      sql: delete from dishes where id = :id returning id, name
  - action: set_tool
    args: {name: list_dishes, description: List the dishes., sql: 'select id, name, cook from dishes order by id'}
  - action: set_page
    args: {name: dishes, title: Dishes, blocks: [{table: 'select name, cook from dishes order by name'}]}
agent:
  Noor is bringing a quince tart. Add it.: {tool: add_dish, args: {name: quince tart, cook: Noor}}
  What is coming to the potluck, and from whom?: {tool: list_dishes, args: {}}
  Take the quince tart off the list.: {tool: remove_dish, args: {id: 1}}
