<robot name="point">
  <link name="ground">
    <inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <link name="carriage">
    <inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <link name="puck">
    <inertial><mass value="1"/><inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><sphere radius="0.1"/></geometry></collision>
    <visual>
      <geometry><sphere radius="0.1"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
  </link>
  <joint name="x" type="prismatic">
    <parent link="ground"/><child link="carriage"/><axis xyz="1 0 0"/>
    <limit lower="1" upper="-1" effort="4" velocity="4"/><dynamics damping="1"/>
  </joint>
  <joint name="y" type="prismatic">
    <parent link="carriage"/><child link="puck"/><axis xyz="0 1 0"/>
    <limit lower="1" upper="-1" effort="4" velocity="4"/><dynamics damping="1"/>
  </joint>
</robot>
