colour: grey
password: ""
complain: false
