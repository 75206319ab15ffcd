actions:
  - action: set_instructions
    args: {text: 'You run the vote on where a team has lunch. Look things up, and never guess.'}
  - action: create_table
    args:
      table: votes
      columns:
        - {name: voter_email, type: text, required: true, unique: true}
        - {name: restaurant, type: text, required: true}
  - action: set_tool
    args:
      name: vote
      description: Cast or change the user's vote.
      parameters: {restaurant: string}
      sql: >-
        insert into votes (voter_email, restaurant) values (:me.email, :restaurant) on conflict (voter_email) do
        update set restaurant = excluded.restaurant returning restaurant
  - action: set_tool
    args:
      name: tally
      description: Count the votes.
      sql: select restaurant, count(*) as votes from votes group by restaurant order by votes desc
agent:
  I vote for the Zanzibar Grill.: {tool: vote, args: {restaurant: Zanzibar Grill}}
  I vote for Juniper Kitchen.: {tool: vote, args: {restaurant: Juniper Kitchen}}
  Which restaurant is winning, and with how many votes?: {tool: tally, args: {}}
